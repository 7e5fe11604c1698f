// What NanoClaw does before it starts a container. Prints the arguments for `docker run`.
const { OneCLI } = await import(process.argv[2]);

const onecli = new OneCLI();
const args = [];
await onecli.ensureAgent({ name: 'Main', identifier: 'main' });
if (!(await onecli.applyContainerConfig(args, { agent: 'main' }))) process.exitCode = 1;
console.log(JSON.stringify(args));
