const reply = await fetch(process.env.API_URL, { headers: { Authorization: `Bearer ${process.env.ACME_API_KEY}` } });
console.log(reply.headers, await reply.text());
