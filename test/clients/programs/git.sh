set -e
git clone "$API_URL/acme/app.git"
cd app
git log --format=%s
# Over 1 MiB, git first sends a probe and then streams the pack in chunks.
head -c 3000000 /dev/urandom >large.bin
git add large.bin
git -c user.name=Agent -c user.email=agent@example.com commit --quiet --message 'Add a large file'
git push 2>&1
