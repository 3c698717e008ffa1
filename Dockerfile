# The command line alone: docker build -t lancecompact .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY capi capi
COPY core core
COPY include include
COPY scripts scripts
RUN scripts/build.sh /image/usr/bin command && \
    mv /image/usr/bin/THIRD_PARTY_NOTICES.txt /image && \
    install -D /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt && \
    install -d -m 1777 /image/tmp

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/usr/bin/lancecompact"]
