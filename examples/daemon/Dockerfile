# Build from the root of a checkout: docker build -f examples/daemon/Dockerfile .
FROM node:22-bookworm-slim AS build
WORKDIR /pawl
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY .ci .ci
COPY schemas schemas
COPY docs/stalls.md docs/
COPY examples examples
COPY profiles profiles
COPY src src
RUN npm run build

# Each is one static program, and may be left out if the repository has no chart, encrypted file or kustomization.
FROM mambaorg/micromamba:2 AS programs
RUN micromamba install --yes --name base --override-channels --channel conda-forge \
  kubernetes-helm=4 go-sops kubernetes-client=1.34

# ssh needs its user in /etc/passwd, and this base has one with the id 1000.
FROM node:22-bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates openssh-client tzdata \
  && rm -rf /var/lib/apt/lists/*
COPY --from=programs /opt/conda/bin/helm /opt/conda/bin/sops /opt/conda/bin/kubectl /usr/local/bin/
COPY --from=build /pawl/package.json /pawl/
COPY --from=build /pawl/dist /pawl/dist
USER 1000:1000
ENTRYPOINT ["node", "/pawl/dist/pawl.js"]
CMD ["run"]
