# shellcheck shell=bash
# Radicale's web UI: its form keeps the password in the page, and sends it as HTTP Basic with each WebDAV call.

install_app() { need_debian python3-radicale; }

set_up() {
	echo "ada:$PASSWORD" >users
	mkdir -p data/collection-root/ada/notes
	echo '{"tag": "VCALENDAR", "D:displayname": "Private notes"}' >data/collection-root/ada/notes/.Radicale.props
}

serve() {
	exec /usr/bin/python3 -m radicale --config '' --hosts "$ADDRESS:$PORT" --storage-filesystem-folder data \
		--auth-type htpasswd --auth-htpasswd-filename users --auth-htpasswd-encryption plain
}
