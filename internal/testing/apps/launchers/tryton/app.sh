# shellcheck shell=bash
# Tryton and its web client, on SQLite. It asks for the name and the password in two dialogs, and speaks only JSON-RPC.

install_app() { need_debian sqlite3 tryton-server tryton-sao; }

export TRYTOND_CONFIG=/dev/null TRYTOND_DATABASE__PATH=$DIR TRYTOND_WEB__ROOT=/usr/share/tryton-sao/www

set_up() {
	touch tryton.sqlite
	echo "$PASSWORD" >password
	TRYTONPASSFILE=password trytond-admin --database tryton --all --email ada@example.test
	sqlite tryton.sqlite "update res_user set login = 'ada' where login = 'admin';
		update ir_module_config_wizard_item set state = 'done';
		delete from [res_user-ir_action]"
}

serve() { TRYTOND_WEB__LISTEN=$ADDRESS:$PORT exec trytond --verbose --database tryton; }
revoke() { sqlite tryton.sqlite 'delete from ir_session'; }
writes() { sqlite tryton.sqlite 'select count(*) from ir_ui_view_search'; }
