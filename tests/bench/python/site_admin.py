"""Usage: site_admin.py ROUNDS. Serves pages of Django's admin site, and prints how long it took."""
import sys
import time

import django
from django.conf import settings

APPS = ["admin", "auth", "contenttypes", "sessions", "messages"]
settings.configure(
    SECRET_KEY="none", ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[f"django.contrib.{name}" for name in APPS],
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware",
                "django.middleware.csrf.CsrfViewMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware",
                "django.contrib.messages.middleware.MessageMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True,
                "OPTIONS": {"context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages"]}}])
django.setup()
urlpatterns = []


def main():
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.test import Client
    from django.urls import path

    urlpatterns.append(path("admin/", admin.site.urls))
    call_command("migrate", verbosity=0)
    User.objects.bulk_create(User(username=f"user{i}") for i in range(60))
    client = Client()
    client.force_login(User.objects.create_superuser("root"))
    print("ready", flush=True)
    start = time.monotonic()
    for _ in range(int(sys.argv[1])):
        for page in "", "auth/user/", "auth/user/1/change/", "auth/group/add/":
            assert client.get(f"/admin/{page}").status_code == 200
    print(time.monotonic() - start)


main()
