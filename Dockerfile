# One image for every service: `docker run rounds serve research-agent`.
FROM python:3.11-slim AS build
WORKDIR /source
# The environment gets no pip of its own. Dependencies come first, so that their layer is reused.
COPY pyproject.toml constraints.txt ./
RUN python -m venv --without-pip /opt/rounds \
    && python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" >requirements.txt \
    && pip --python /opt/rounds/bin/python install --no-cache-dir -c constraints.txt -r requirements.txt
COPY . .
RUN pip --python /opt/rounds/bin/python install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home rounds && install -d -o rounds /data /data/ao
COPY --from=build /opt/rounds /opt/rounds
ENV PATH=/opt/rounds/bin:$PATH ROUNDS_DATA=/data ROUNDS_HOST=0.0.0.0 ROUNDS_PROBE_PORT=9090
USER 10001
WORKDIR /data
EXPOSE 8787 9090
ENTRYPOINT ["rounds"]
CMD ["--help"]
