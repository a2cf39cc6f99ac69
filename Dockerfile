# Any Debian-like base with Python 3.11 or later and its venv module.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/installer && /opt/installer/bin/pip install --no-cache-dir uv \
    && python3 -m venv --without-pip /opt/plainfit
WORKDIR /source
COPY pyproject.toml requirements-dev.lock ./
ENV PATH=/opt/installer/bin:$PATH VIRTUAL_ENV=/opt/plainfit UV_NO_CACHE=1
RUN uv pip install -r pyproject.toml --extra cluster --extra text -c requirements-dev.lock
COPY . .
RUN uv pip install --no-deps . \
    && /opt/plainfit/bin/python -m compileall -q --invalidation-mode unchecked-hash /opt/plainfit/lib

FROM ${BASE}
RUN useradd --uid 10001 --create-home plainfit && install -d -o plainfit /data
COPY --from=build /opt/plainfit /opt/plainfit
ENV PATH=/opt/plainfit/bin:$PATH \
    NUMBA_CACHE_DIR=/home/plainfit/kernels \
    PLAINFIT_HOST=0.0.0.0 \
    PLAINFIT_DATA_DIR=/data
USER 10001
WORKDIR /data
# Compile the kernels and list the fonts now, so that no job or plot waits for it.
RUN python -m plainfit_models.warming && python -c "import matplotlib.font_manager"
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s \
    CMD ["python", "-c", "from urllib.request import urlopen; from plainfit.settings import Settings; urlopen(f'http://127.0.0.1:{Settings.from_environment().port}/health/ready')"]
ENTRYPOINT ["plainfit"]
CMD ["serve"]
