# shellcheck shell=bash
# Syncthing's web UI, with discovery, relays and reports off.

install_app() { need_debian syncthing; }

set_up() {
	syncthing generate --home config --no-default-folder --gui-user ada --gui-password "$PASSWORD"
	sed -Ei 's#<(globalAnnounce|localAnnounce|relays|nat|crashReporting)Enabled>true#<\1Enabled>false#
		s#<urAccepted>0#<urAccepted>-1#
		s#<listenAddress>.*</listenAddress>#<listenAddress>tcp://127.0.0.1:0</listenAddress>#' config/config.xml
}

serve() { exec syncthing serve --home config --gui-address "$ADDRESS:$PORT" --no-browser --no-restart --no-upgrade; }
revoke() { rm -f config/csrftokens.txt; }
