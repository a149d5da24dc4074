# shellcheck shell=bash
# Auth.js on Express, with Credentials and its built-in page. TTL=seconds shortens the session.

install_app() { from_npm @auth/express@0.12.3 express@5; }
set_up() { touch epoch notes; }
serve() { run_node app.mjs; }
revoke() { date +%s%N >epoch; }
writes() { wc -l <notes; }
