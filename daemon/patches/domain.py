from daemon.domain import Domain, Service

DOMAIN = Domain(name="patches", service=Service)
