FROM python:3.14-slim-trixie

WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir --no-deps -r requirements.txt

COPY app.py LICENSE ./
COPY .streamlit/config.toml .streamlit/
COPY data data
COPY ensemble_core ensemble_core
COPY pages pages
RUN python -m compileall -q . && useradd --uid 10001 --create-home explorer

USER 10001
# Few allocator arenas, or each short-lived script thread keeps memory of its own.
ENV STREAMLIT_SERVER_ADDRESS=0.0.0.0 \
    STREAMLIT_SERVER_PORT=8501 \
    MALLOC_ARENA_MAX=2 \
    PYTHONUNBUFFERED=1
EXPOSE 8501
COPY deploy/health.py deploy/
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["python", "deploy/health.py"]
CMD ["python", "-m", "ensemble_core.launcher"]
