import os
import sys

import django
from django.conf import settings
from django.core.management import call_command

base = os.environ["SUBPATH"] + "/"
settings.configure(
    SECRET_KEY=os.urandom(32).hex(),
    DEBUG=True,
    ROOT_URLCONF=__name__,
    STATIC_URL=base + "static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}},
    INSTALLED_APPS=["django.contrib." + app for app in "admin auth contenttypes sessions messages staticfiles".split()],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[{
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": [
            "django.template.context_processors.request",
            "django.contrib.auth.context_processors.auth",
            "django.contrib.messages.context_processors.messages",
        ]},
    }],
)
django.setup()

# These can be imported only once Django is set up.
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.urls import path

urlpatterns = [path(base[1:] + "admin/", admin.site.urls)]

if sys.argv[1] == "set_up":
    call_command("migrate", verbosity=0)
    User.objects.create_superuser("ada", "ada@example.test", os.environ["PASSWORD"])
    Group.objects.create(name="editors")
else:
    call_command("runserver", os.environ["ADDRESS"] + ":" + os.environ["PORT"], use_reloader=False)
