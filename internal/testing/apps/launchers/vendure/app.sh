# shellcheck shell=bash
# Vendure's Angular admin UI on SQLite. Everything, the sign-in too, is a POST to one GraphQL route.

install_app() { from_npm --legacy-peer-deps @vendure/core@3.8.2 @vendure/admin-ui-plugin@3.7.3 sql.js@1; }

set_up() { touch zones; }

# The database is in memory, so a restart ends the sessions.
serve() { VENDURE_DISABLE_TELEMETRY=true run_node server.cjs; }
writes() { wc -l <zones; }
