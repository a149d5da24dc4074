# shellcheck shell=bash
# Wagtail's starter project on SQLite. Its front page is public, and its editors work under /admin/.

install_app() {
	need_debian sqlite3
	from_conda_forge wagtail=7.3
}

set_up() {
	wagtail start notes .
	python manage.py migrate
	DJANGO_SUPERUSER_PASSWORD=$PASSWORD python manage.py createsuperuser --no-input --username ada --email ada@example.test
}

serve() { exec python manage.py runserver --noreload "$ADDRESS:$PORT"; }
revoke() { sqlite db.sqlite3 'delete from django_session'; }
writes() { sqlite db.sqlite3 "select count(*) from wagtailcore_collection where name = 'note'"; }
