# From the repository's root: docker build -f deploy/Dockerfile -t blockmove:VERSION .

FROM rust:1.95-trixie AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock build.rs ./
COPY proto proto
COPY benches benches
COPY clients/python clients/python
COPY src src
RUN cargo build --release --locked

FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /source/target/release/blockmove /usr/local/bin/blockmove
USER 65532:65532
ENV BLOCKMOVE_LISTEN=0.0.0.0:50051 BLOCKMOVE_LOG_FORMAT=json
EXPOSE 50051
ENTRYPOINT ["/usr/local/bin/blockmove"]
CMD ["serve"]
