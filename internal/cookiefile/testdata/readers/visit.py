"""Usage: visit.py COOKIES URL SAVED

Loads a cookies.txt with no special flags, prints the page and saves the jar again.
"""
import sys
from http.cookiejar import MozillaCookieJar
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

cookies, url, saved = sys.argv[1:]
jar = MozillaCookieJar(cookies)
jar.load()
sys.stdout.buffer.write(build_opener(ProxyHandler({}), HTTPCookieProcessor(jar)).open(url).read())
jar.save(saved)
