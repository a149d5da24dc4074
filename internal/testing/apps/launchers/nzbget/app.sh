# shellcheck shell=bash
# NZBGet, with its sign-in form on. Its cookie is the same for every sign-in, until it is restarted.

install_app() { need_debian nzbget; }

serve() {
	exec nzbget --server --configfile /usr/share/nzbget/webui/nzbget.conf -o OutputMode=log -o MainDir="$DIR" \
		-o WebDir=/usr/share/nzbget/webui -o ConfigTemplate=/usr/share/nzbget/webui/nzbget.conf \
		-o LockFile="$DIR/lock" -o LogFile="$DIR/nzbget.log" -o ControlIP="$ADDRESS" -o ControlPort="$PORT" \
		-o FormAuth=yes -o ControlUsername=ada -o ControlPassword="$PASSWORD"
}

writes() { awk '/a note from signedin/ { n++ } END { print n + 0 }' nzbget.log; }
