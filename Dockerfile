FROM rust:1.95-slim-bookworm AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN --mount=type=cache,id=tunnelgate-registry-$TARGETARCH,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=tunnelgate-target-$TARGETARCH,target=/src/target,sharing=locked \
    cargo build --release --locked --package tunnelgate \
    && deploy/image/assemble target/release/tunnelgate /rootfs

FROM scratch
LABEL org.opencontainers.image.title="tunnelgate" \
      org.opencontainers.image.description="Publishes Kubernetes Gateway API routes and Ingresses through Cloudflare Tunnel" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /rootfs /
ENV PATH=/usr/local/bin
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
EXPOSE 8080 8081
ENTRYPOINT ["/usr/local/bin/tunnelgate"]
