# belay with bash, git and jq. Extend it with the toolchain that your tasks need.
#
#   podman build -t belay .
#   docker build -t belay -f Containerfile .
ARG BASE=debian:12-slim

# Podman knows the short names node and debian, but not rust.
FROM node:22-trixie-slim AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates gcc libc6-dev make rustup \
    && rustup set profile minimal \
    && rustup default 1.95
WORKDIR /src
COPY . .
RUN packaging/package.sh /dist \
    && mkdir /prefix \
    && tar -xzf /dist/belay-*.tar.gz -C /prefix --strip-components=1

FROM ${BASE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git jq tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 belay \
    && install -d -o belay -g belay /workspace
COPY --from=build /prefix /usr/local
COPY integrations/kubernetes/belay-job /usr/local/bin/
USER 1000
WORKDIR /workspace
ENTRYPOINT ["tini", "--", "belay"]
CMD ["--help"]
