# One image for every service: `docker run rounds serve research-agent`.
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/rounds \
    && /opt/rounds/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home rounds && install -d -o rounds /data /data/ao
COPY --from=build /opt/rounds /opt/rounds
ENV PATH=/opt/rounds/bin:$PATH ROUNDS_DATA=/data ROUNDS_HOST=0.0.0.0
USER 10001
WORKDIR /data
EXPOSE 8787
ENTRYPOINT ["rounds"]
CMD ["--help"]
