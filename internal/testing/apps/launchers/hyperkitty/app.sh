# shellcheck shell=bash
# HyperKitty, Mailman's archive, with no Mailman behind it. Its front page is public, and django-allauth signs people in.

install_app() { need_debian sqlite3 python3-whoosh python3-django-hyperkitty; }

manage() { /usr/bin/python3 manage.py "$@" --settings=settings; }

set_up() {
	cp /usr/share/doc/python3-django-hyperkitty/examples/{manage,settings,urls,wsgi}.py .
	sed -i '/debug_toolbar/d' settings.py
	sed -i '/^if settings.DEBUG/,$d' urls.py
	echo 'HYPERKITTY_ENABLE_GRAVATAR = False; ACCOUNT_DEFAULT_HTTP_PROTOCOL = "http"' >settings_local.py
	manage migrate
	DJANGO_SUPERUSER_PASSWORD=$PASSWORD manage createsuperuser --no-input --username ada --email ada@example.com
	sqlite hyperkitty.db "insert into account_emailaddress (email, verified, [primary], user_id) values ('ada@example.com', 1, 1, 1);
		create table writes (n);
		create trigger count after update on account_emailaddress when new.[primary] begin insert into writes values (1); end"
}

serve() { manage runserver --noreload "$ADDRESS:$PORT"; }
revoke() { sqlite hyperkitty.db 'delete from django_session'; }
writes() { sqlite hyperkitty.db 'select count(*) from writes'; }
