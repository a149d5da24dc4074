# shellcheck shell=bash
# Flood, before Transmission: a React app with a JWT in a cookie, and most data over server-sent events.

install_app() {
	need_debian transmission-daemon
	from_npm flood@4.16.2
}

# The account names Transmission's port, so it is made at each start. A new key ends the sessions.
serve() {
	transmission-daemon --foreground --config-dir config --rpc-bind-address 127.0.0.3 --port "$PORT" --allowed '127.*.*.*' \
		--no-auth --no-dht --no-lpd --no-portmap --no-utp --bind-address-ipv4 127.0.0.1 --bind-address-ipv6 ::1 &
	rm -rf run
	flood --rundir "$DIR/run" --host 127.0.0.4 --port "$PORT" &
	await curl -s "http://127.0.0.4:$PORT/"
	curl -sS "http://127.0.0.4:$PORT/api/auth/register" --json @- <<-JSON
		{"username": "lovelace", "password": "$PASSWORD", "level": 10, "client": {"client": "Transmission", "type": "rpc",
		 "version": 1, "url": "http://127.0.0.3:$PORT/transmission/rpc", "username": "", "password": ""}}
	JSON
	kill $!
	wait $! || :
	exec flood --rundir "$DIR/run" --host "$ADDRESS" --port "$PORT"
}
