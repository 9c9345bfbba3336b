# From the root of the checkout:
#
#   docker build -f examples/deploy/Dockerfile -t routefeed:dev .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -tags grpcnotrace,kustomize_disable_go_plugin_support -ldflags='-s -w' -o /out/routefeed ./examples/routefeed

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/routefeed /routefeed
USER 65532:65532
ENTRYPOINT ["/routefeed"]
