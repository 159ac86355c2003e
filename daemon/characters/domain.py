from daemon.domain import Domain, Service

DOMAIN = Domain(name="characters", service=Service)
