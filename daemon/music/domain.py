from daemon.domain import Domain, Service

DOMAIN = Domain(name="music", service=Service)
