# nginx with the agent beside it, so that the agent can check and reload with nginx's own binary.
# Build it from the root of the checkout, after `make build` on Linux:
#   docker build -f examples/kubernetes/Dockerfile -t web-with-agent bin
FROM nginx:stable
COPY configcenter /usr/local/bin/configcenter
