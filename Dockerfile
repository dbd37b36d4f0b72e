FROM python:3.11-slim AS build
RUN pip install --no-cache-dir 'uv>=0.14,<0.15'
ENV UV_PROJECT_ENVIRONMENT=/opt/cartserve UV_LINK_MODE=copy
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY README.md ./
COPY alembic alembic
COPY app app
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home cartserve \
    && install -d -o cartserve -g cartserve -m 700 /data
COPY --from=build /opt/cartserve /opt/cartserve
# Kernels are compiled for any CPU of this architecture, so the image can be built on another machine.
ENV PATH=/opt/cartserve/bin:$PATH CARTSERVE_DATA_DIR=/data NUMBA_CPU_NAME=generic
USER cartserve
WORKDIR /home/cartserve
RUN python -m cartserve.training.warm_up
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=15s \
    CMD ["python", "-c", "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/health/ready')"]
ENTRYPOINT ["cartserve"]
CMD ["serve", "--host", "0.0.0.0"]
