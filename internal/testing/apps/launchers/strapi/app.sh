# shellcheck shell=bash
# Strapi's admin panel on SQLite. Its page trades a cookie for a short-lived bearer token. TTL=seconds shortens that.

install_app() {
	need_debian sqlite3 g++ make
	from_conda_forge nodejs=22
	from_npm --legacy-peer-deps @strapi/strapi@5.61.0 better-sqlite3@12 react@18 react-dom@18 react-router-dom@6 \
		styled-components@6
	# Its ready-made binary is not in the package.
	CFLAGS=-O0 CXXFLAGS=-O0 \
		npm rebuild --prefix "$INSTALL" --build-from-source --nodedir="$INSTALL/env" better-sqlite3 >/dev/null
}

export STRAPI_TELEMETRY_DISABLED=true STRAPI_DISABLE_UPDATE_NOTIFICATION=true

set_up() {
	mkdir -p config public/uploads src
	ln -s "$INSTALL/node_modules" node_modules
	cp "$INSTALL/package.json" .
	npm pkg set name=app version=1.0.0
	cat >config/server.js <<-JS
		module.exports = ({env}) => ({host: env('ADDRESS'), port: env.int('PORT', 1337), app: {keys: ['$(random_hex)']}})
	JS
	cat >config/admin.js <<-JS
		module.exports = ({env}) => ({
		  auth: {secret: '$(random_hex)', sessions: {accessTokenLifespan: env.int('TTL', 1800)}},
		  apiToken: {salt: '$(random_hex)'},
		  transfer: {token: {salt: '$(random_hex)'}},
		  secrets: {encryptionKey: '$(random_hex)'},
		})
	JS
	cat >config/database.js <<-JS
		module.exports = {connection: {client: 'sqlite', connection: {filename: 'data.db'}, useNullAsDefault: true}}
	JS
	strapi build
	strapi admin:create-user --email ada@example.com --password "$PASSWORD" --firstname Ada --lastname Lovelace
}

serve() { exec strapi start; }
revoke() { sqlite data.db 'delete from strapi_sessions'; }
writes() { sqlite data.db 'select count(*) from strapi_webhooks'; }
