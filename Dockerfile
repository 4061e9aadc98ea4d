FROM rust:1.100-bookworm AS build
WORKDIR /skep
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
# The CA certificates are for object stores and PostgreSQL. Kerberos's library is loaded only with --keytab.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libgssapi-krb5-2 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data skep \
    && install --directory --owner skep --group skep --mode 700 /data
COPY --from=build /skep/target/release/skep /usr/local/bin/skep

USER 10001:10001
WORKDIR /data
VOLUME /data
# Skep rejects this address without a login method or SKEP_ALLOW: see docs/operating/security.md.
ENV SKEP_LISTEN=0.0.0.0:9083
EXPOSE 9083
ENTRYPOINT ["skep"]
CMD ["serve"]
