# shellcheck shell=bash
# RabbitMQ's management UI. It has a form, but no sessions: its page sends the password as HTTP Basic.

install_app() { need_debian rabbitmq-server; }

serve() {
	echo '[rabbitmq_management].' >plugins
	cat >rabbitmq.conf <<-INI
		listeners.tcp = none
		distribution.listener.interface = 127.0.0.1
		management.tcp.ip = $ADDRESS
		management.tcp.port = $PORT
		default_user = ada
		default_pass = $PASSWORD
	INI
	export ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$((PORT - 20000))
	epmd &
	RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_DIST_PORT=$((PORT - 19999)) RABBITMQ_CONFIG_FILE=$DIR/rabbitmq.conf \
		RABBITMQ_ENABLED_PLUGINS_FILE=$DIR/plugins RABBITMQ_MNESIA_BASE=$DIR/db RABBITMQ_LOG_BASE=$DIR RABBITMQ_LOGS=- \
		exec /usr/lib/rabbitmq/bin/rabbitmq-server
}
