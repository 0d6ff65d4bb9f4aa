import os

DATABASE_URL = os.environ["DATABASE_URL"]
MAIL_TOKEN = os.environ["MAIL_TOKEN"]
