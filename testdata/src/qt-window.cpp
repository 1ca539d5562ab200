// Shows the picture named by its argument above some text, and says what it could load.
#include <QApplication>
#include <QLabel>
#include <QPushButton>
#include <QRawFont>
#include <QTimer>
#include <QVBoxLayout>
#include <cstdio>

int main(int argc, char **argv) {
  QApplication app(argc, argv);
  QPixmap picture(argv[1]);
  QWidget window;
  auto *layout = new QVBoxLayout(&window);
  auto *label = new QLabel;
  label->setPixmap(picture);
  layout->addWidget(label);
  layout->addWidget(new QPushButton("Packed with Qt " QT_VERSION_STR));
  window.show();
  QTimer::singleShot(1500, [&] {
    bool hasFont = QRawFont::fromFont(app.font()).supportsCharacter(QChar('a'));
    printf("platform %s, picture %d, font %d\n", qPrintable(app.platformName()), picture.width(), hasFont);
    fflush(stdout);
    if (app.platformName() == "offscreen") app.quit();
  });
  return app.exec();
}
