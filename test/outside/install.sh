#!/bin/sh
# What the tests of the console and the runtime explorer need from Debian. It comes before any test, as apt-get runs once at a time.
set -eu
if command -v "${CHROMIUM:-chromium}" >/dev/null && command -v podman >/dev/null &&
  command -v runc >/dev/null && dpkg-query --status busybox-static >/dev/null 2>&1; then
  exit
fi
export DEBIAN_FRONTEND=noninteractive
apt-get update
apt-get install --yes --no-install-recommends chromium fonts-inter fonts-dejavu-core podman runc busybox-static
