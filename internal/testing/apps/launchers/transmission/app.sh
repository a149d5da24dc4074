# shellcheck shell=bash
# Transmission's web UI, with DHT, LPD and port mapping off.

install_app() { need_debian transmission-daemon; }

serve() {
	exec transmission-daemon --foreground --config-dir config --rpc-bind-address "$ADDRESS" --port "$PORT" \
		--allowed '127.*.*.*' --auth --username ada --password "$PASSWORD" --no-dht --no-lpd --no-portmap --no-utp \
		--bind-address-ipv4 127.0.0.1 --bind-address-ipv6 ::1
}
