#!/usr/bin/env bash
# Builds the checkout that holds this file, with the runner's own Node: setting up another would change the caller's job.
set -euo pipefail
cd "$(dirname "$0")/../.."

# A job may use the action twice.
if [ ! -f dist/scripts/github/main.js ]; then
  npm ci --include=dev --ignore-scripts --engine-strict --no-audit --no-fund
  npm run build
fi
