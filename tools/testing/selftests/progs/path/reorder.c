// SPDX-License-Identifier: GPL-2.0
/*
 * reorder TAP TAP PERCENT: a cable on which that share of the frames, each way, is overtaken by
 * the next one to three. netem can only reorder by time, not by places.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MAX_PLACES	3
#define IDLE_MS		1
#define BATCH		16

struct frame {
	int places;		/* frames yet to overtake it; 0 if the slot is free */
	ssize_t length;
	char bytes[10000];
};

struct direction {
	int from, to;
	unsigned int count;
	struct frame recent[MAX_PLACES + 1];
};

static int percent;

static int attach(const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI };
	int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK);

	snprintf(request.ifr_name, IFNAMSIZ, "%s", name);
	if (fd < 0 || ioctl(fd, TUNSETIFF, &request))
		err(1, "cannot open %s", name);
	return fd;
}

static struct frame *frame_at(struct direction *way, unsigned int index)
{
	return &way->recent[index % (MAX_PLACES + 1)];
}

static void pass(const struct direction *way, const struct frame *frame)
{
	if (write(way->to, frame->bytes, frame->length) < 0)
		err(1, "cannot write a frame");
}

/*
 * Counts one more overtaking for each held frame, and sends those that are due. Returns true if any
 * is still held.
 */
static bool move_up(struct direction *way)
{
	bool holding = false;

	for (unsigned int age = MAX_PLACES; age; age--) {
		struct frame *frame = frame_at(way, way->count - age);

		if (frame->places && !--frame->places)
			pass(way, frame);
		holding |= frame->places;
	}
	return holding;
}

static void relay(struct direction *way)
{
	for (int i = 0; i < BATCH; i++) {
		struct frame *frame = frame_at(way, way->count);

		frame->length = read(way->from, frame->bytes, sizeof(frame->bytes));
		if (frame->length < 0)
			return;

		if (rand() % 100 < percent)
			frame->places = 1 + rand() % MAX_PLACES;
		else
			pass(way, frame);
		move_up(way);
		way->count++;
	}
}

int main(int argc, char **argv)
{
	static struct direction ways[2];
	struct pollfd taps[2];
	int timeout = -1;

	if (argc != 4)
		errx(2, "usage: reorder TAP TAP PERCENT");
	percent = atoi(argv[3]);
	for (int i = 0; i < 2; i++) {
		taps[i] = (struct pollfd){ .fd = attach(argv[1 + i]), .events = POLLIN };
		ways[i].from = taps[i].fd;
		ways[!i].to = taps[i].fd;
	}

	/*
	 * Relay until the interfaces are deleted. Held frames are released when the cable is idle.
	 */
	for (;;) {
		timeout = poll(taps, 2, timeout) ? IDLE_MS : -1;
		for (int i = 0; i < 2; i++) {
			if (taps[i].revents & POLLERR)
				return 0;
			if (taps[i].revents)
				relay(&ways[i]);
			while (timeout < 0 && move_up(&ways[i]))
				;
		}
	}
}
