# shellcheck shell=bash
# better-auth with genericOAuth, behind the provider. TTL=seconds shortens the session, and LABEL names the button.

install_app() { from_npm better-auth@1.7; }
set_up() { touch notes; }
serve() { run_node app.mjs; }
revoke() { touch revoked; }
writes() { wc -l <notes; }
