FROM rust:1-bookworm AS build
RUN rustup target add wasm32-unknown-unknown
COPY . /source
RUN cargo install --locked --path /source --root /usr/local

FROM debian:bookworm-slim
# With --editable, git tells whether a secret would be committed.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates git && rm -r /var/lib/apt/lists \
    && useradd --create-home millrace && install --directory --owner millrace /data
COPY --from=build /usr/local/bin/millrace /usr/local/bin/
USER millrace
ENV MILLRACE_DATA=/data MILLRACE_LISTEN=0.0.0.0:7071
VOLUME /data
EXPOSE 7071
ENTRYPOINT ["millrace"]
CMD ["serve"]
