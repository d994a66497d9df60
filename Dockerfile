FROM python:3.12-slim
COPY . /src
RUN cd /src && pip install --no-cache-dir -r requirements.txt \
    && useradd duebell && install -d -o duebell /data
USER duebell
VOLUME /data
WORKDIR /data
CMD ["duebell", "serve"]
