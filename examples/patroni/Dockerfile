# Patroni publishes no image. Build this one, push it, and put its name in the manifests.
FROM postgres:15-bookworm
RUN apt-get update && apt-get install --yes --no-install-recommends patroni && rm -rf /var/lib/apt/lists/*
USER 999
ENTRYPOINT ["patroni"]
# The base image's SIGINT is meant for PostgreSQL itself.
STOPSIGNAL SIGTERM
