# shellcheck shell=bash
# qBittorrent's web UI, with DHT, LSD, PeX and UPnP off. Its sessions live in memory.

install_app() { need_debian python3:python3 qbittorrent-nox; }

set_up() {
	mkdir -p qBittorrent/config
	python3 - >password-hash <<-'PYTHON'
		import base64, hashlib, os
		salt = os.urandom(16)
		key = hashlib.pbkdf2_hmac("sha512", os.environ["PASSWORD"].encode(), salt, 100000)
		print(base64.b64encode(salt).decode(), base64.b64encode(key).decode(), sep=":")
	PYTHON
}

serve() {
	cat >qBittorrent/config/qBittorrent.conf <<-INI
		[LegalNotice]
		Accepted=true
		[BitTorrent]
		Session\DHTEnabled=false
		Session\LSDEnabled=false
		Session\PeXEnabled=false
		Session\InterfaceAddress=$ADDRESS
		[Network]
		PortForwardingEnabled=false
		[Preferences]
		Connection\ResolvePeerCountries=false
		WebUI\UseUPnP=false
		WebUI\Address=$ADDRESS
		WebUI\Port=$PORT
		WebUI\Username=ada
		WebUI\Password_PBKDF2="@ByteArray($(<password-hash))"
	INI
	exec qbittorrent-nox --profile="$DIR"
}
