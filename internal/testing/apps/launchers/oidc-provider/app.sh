# shellcheck shell=bash
# The sign-on provider of the apps that have one, with its own login and consent pages. CONSENT=0 skips the latter.

install_app() { from_npm oidc-provider@9; }
serve() { run_node provider.mjs; }
