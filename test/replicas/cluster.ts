import { startCluster } from '../support/postgres.ts';

export default async function setup(project) {
  const cluster = await startCluster();
  project.provide('cluster', cluster.url);
  return cluster.stop;
}
