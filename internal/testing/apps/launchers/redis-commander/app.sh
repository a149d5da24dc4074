# shellcheck shell=bash
# Redis Commander. Its page trades a bearer token that lasts a minute for the next. Each start has a new signing key.

install_app() {
	from_conda_forge redis-server=8
	# It serves a script from its own node_modules.
	from_npm --install-strategy=shallow redis-commander@0.9.0
}

# The path of a write holds the address of Redis, so that is fixed.
in_redis() { redis-cli -h 127.0.0.4 "$@"; }

serve() {
	redis-server --bind 127.0.0.4 --appendonly yes &
	await in_redis ping
	exec redis-commander --address "$ADDRESS" --port "$PORT" --nosave --redis-host 127.0.0.4 \
		--redis-label private-cache --http-auth-username ada --http-auth-password "$PASSWORD"
}

writes() { in_redis llen notes; }
