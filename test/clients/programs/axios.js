import axios from 'axios';

const reply = await axios.get(process.env.API_URL, {
  headers: { Authorization: `Bearer ${process.env.ACME_API_KEY}` },
});
console.log(reply.headers, reply.data);
