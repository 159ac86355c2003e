from daemon.domain import Domain, Service

DOMAIN = Domain(name="face", service=Service)
