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
# Any user id can write to /data, as to /tmp. What it writes there is closed to all others.
RUN useradd --uid 10001 --create-home cartserve && install -d -m 1777 /data
COPY --from=build /opt/cartserve /opt/cartserve
COPY scripts/with_kernels.sh /opt/cartserve/bin/
ENV PATH=/opt/cartserve/bin:$PATH CARTSERVE_DATA_DIR=/data CARTSERVE_KERNEL_DIR=/data/kernels
# Kernels are compiled for a whole class of processors, so the image can be built on another machine.
RUN with_kernels.sh python -m cartserve.training.warm_up && chmod -R a+rX /opt/cartserve/kernels
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=15s \
    CMD ["python", "-c", "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/health/ready')"]
ENTRYPOINT ["with_kernels.sh", "cartserve"]
CMD ["serve", "--host", "0.0.0.0"]
