FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/marrowmap
COPY requirements.txt /source/
RUN /opt/marrowmap/bin/pip install --no-cache-dir -r /source/requirements.txt
COPY . /source
RUN /opt/marrowmap/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.11-slim-bookworm
RUN useradd --create-home --uid 10001 marrowmap && install -d -o marrowmap -m 700 /data
COPY --from=build /opt/marrowmap /opt/marrowmap
USER marrowmap
ENV PATH=/opt/marrowmap/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    MARROWMAP_HOME=/data \
    MARROWMAP_HOST=0.0.0.0 \
    MARROWMAP_URL=http://127.0.0.1:8050
VOLUME /data
EXPOSE 8050
HEALTHCHECK --interval=10s --timeout=15s --start-period=120s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.getenv('MARROWMAP_PORT', 8050))); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
CMD ["marrowmap", "serve"]
