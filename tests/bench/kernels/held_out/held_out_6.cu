// Needleman-Wunsch scores for a batch of pairs, a block to each, one anti-diagonal at a time.
#define LENGTH 32
#define LETTERS 20

KERNEL void held_out_6(G int* out, G const unsigned char* a, G const unsigned char* b,
                       G const int* similarity, int pairs, int penalty) {
  SHARED int score[LENGTH + 1][LENGTH + 1];
  SHARED int match[LENGTH][LENGTH];
  if (BX >= pairs) return;
  int letter = b[BX * LENGTH + TX];
  for (int i = 0; i < LENGTH; i++) match[i][TX] = similarity[a[BX * LENGTH + i] * LETTERS + letter];
  if (TX == 0) score[0][0] = 0;
  score[0][TX + 1] = -(TX + 1) * penalty;
  score[TX + 1][0] = -(TX + 1) * penalty;
  SYNC();
  for (int diagonal = 0; diagonal < 2 * LENGTH - 1; diagonal++) {
    int i = diagonal - TX, j = TX;
    if (i >= 0 && i < LENGTH) {
      int gap = max(score[i][j + 1], score[i + 1][j]) - penalty;
      score[i + 1][j + 1] = max(score[i][j] + match[i][j], gap);
    }
    SYNC();
  }
  for (int i = 0; i < LENGTH; i++) out[(BX * LENGTH + i) * LENGTH + TX] = score[i + 1][TX + 1];
}
