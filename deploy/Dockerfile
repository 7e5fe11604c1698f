# From the repository's root: docker build -f deploy/Dockerfile -t standin .
FROM node:26-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json rolldown.config.ts ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:26-bookworm-slim
# The code belongs to root, so the process that holds the keys cannot change it.
COPY --from=build /app/package.json /app/package.json
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY policies /app/policies
RUN ln -s /app/dist/standin.cjs /usr/local/bin/standin \
 && install -d -o node -g node -m 700 /data
ENV STANDIN_HOME=/data
# By number, so that Kubernetes can check runAsNonRoot. It is the image's "node" user.
USER 1000:1000
VOLUME /data
EXPOSE 10255
ENTRYPOINT ["standin"]
CMD ["serve", "--proxy", "0.0.0.0:10255"]
