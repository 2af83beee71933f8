FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/unmingle \
    && /opt/unmingle/bin/pip install --no-cache-dir --constraint /source/constraints.txt \
        '/source[postgresql,s3]'

FROM python:3.11-slim-bookworm
COPY --from=build /opt/unmingle /opt/unmingle
RUN useradd --create-home --uid 10001 unmingle && install -d -o unmingle -m 700 /data /kernels

# With a volume at /kernels, a new container doesn't compile the kernels again.
ENV PATH=/opt/unmingle/bin:$PATH \
    UNMINGLE_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/kernels
USER 10001
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["unmingle"]
CMD ["serve", "--host", "0.0.0.0"]
