# shellcheck shell=bash
# ioBroker's admin, with authentication on. Its page reads and writes through a WebSocket.

install_app() { from_npm iobroker.js-controller@7.0.7 iobroker.admin@8.0.17; }

export IOBROKER_DATA_DIR=$DIR/data
controller=$INSTALL/node_modules/iobroker.js-controller
iobroker() { node "$controller/iobroker.js" "$@"; }

set_up() {
	mkdir data
	iobroker setup
	iobroker add admin --enabled
	iobroker passwd admin --password "$PASSWORD"
	iobroker set admin.0 --auth true
	echo "Private notes" >notes.txt
	iobroker file write notes.txt 0_userdata.0/notes.txt
	iobroker object set system.config common.licenseConfirmed=true
}

serve() {
	iobroker set admin.0 --bind "$ADDRESS" --port "$PORT"
	# It would use sudo to give capabilities to the shared node program.
	mkdir -p bin
	ln -sf /bin/false bin/sudo
	PATH=$DIR/bin:$PATH exec node "$controller/controller.js"
}
